#!/bin/bash
set -euo pipefail
base64 -d parcel.txt | gunzip | base64 -d | python3 -c 'import sys; sys.stdout.buffer.write(bytes.fromhex(input()))' | gunzip > message.txt
