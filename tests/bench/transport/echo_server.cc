// theo-echo STREAMS REQUEST_BYTES REPLY_BYTES
//
// A gRPC server that does no work: the floor under any pricing latency. Each stream has a spinning
// thread, which answers every REQUEST_BYTES that it reads with REPLY_BYTES of zeros, and neither
// parses nor copies. It prints its address, a free loopback port, and ends with its streams.
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <cstdlib>
#include <iostream>
#include <memory>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/synchronization/mutex.h"

namespace {

bool Spin(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  while (queue.AsyncNext(&tag, &ok, gpr_time_0(GPR_CLOCK_MONOTONIC)) ==
         grpc::CompletionQueue::TIMEOUT) {
  }
  return ok;
}

void Serve(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
           std::size_t request_bytes, std::size_t reply_bytes) {
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream(&context);
  service.RequestCall(&context, &stream, &queue, &queue, &stream);
  if (!Spin(queue)) return;
  std::vector<char> zeros;
  grpc::ByteBuffer request;
  stream.Read(&request, &request);
  for (bool ok = Spin(queue); ok;) {
    zeros.resize(request.Length() / request_bytes * reply_bytes);
    const grpc::Slice reply(zeros.data(), zeros.size(), grpc::Slice::STATIC_SLICE);
    stream.Write(grpc::ByteBuffer(&reply, 1), &zeros);
    request.Clear();
    stream.Read(&request, &request);
    ok = Spin(queue);
    ok = Spin(queue) && ok;
  }
}

}  // namespace

int main(int argc, char** argv) {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As in theod.
  std::size_t streams = 0;
  std::size_t request_bytes = 0;
  std::size_t reply_bytes = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[1], &streams) ||
      !absl::SimpleAtoi(argv[2], &request_bytes) || !absl::SimpleAtoi(argv[3], &reply_bytes) ||
      streams == 0 || request_bytes == 0) {
    std::cerr << "usage: theo-echo STREAMS REQUEST_BYTES REPLY_BYTES\n";
    return 2;
  }
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.SetMaxReceiveMessageSize(-1);
  builder.RegisterAsyncGenericService(&service);
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(streams);
  for (auto& queue : queues) queue = builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return 1;
  std::cout << "127.0.0.1:" << port << '\n' << std::flush;

  std::vector<std::jthread> threads;
  threads.reserve(streams);
  for (auto& queue : queues) {
    threads.emplace_back([&] { Serve(service, *queue, request_bytes, reply_bytes); });
  }
  threads.clear();
  // There is nothing to drain or save.
  std::_Exit(0);
}
