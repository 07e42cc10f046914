theo_library(theo_jobs SOURCES job_queue.cc PUBLIC absl::status absl::statusor
             PRIVATE absl::str_format TBB::tbb)
