#!/bin/sh
# Makes the namespace if it is missing, and sets how long it keeps finished orders.
set -eu

namespace() {
  temporal operator namespace "$1" --namespace default --retention "$((RETENTION_DAYS * 24))h"
}

# The server's port opens before it can serve.
for _ in $(seq 60); do
  if namespace update || namespace create; then exit 0; fi
  sleep 1
done
exit 1
