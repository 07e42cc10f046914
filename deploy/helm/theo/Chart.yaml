apiVersion: v2
name: theo
description: A low-latency option-pricing server
type: application
version: 0.1.0
appVersion: "0.1.0"
