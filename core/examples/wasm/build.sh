#!/bin/sh
# Builds the module, its loader with type declarations, and the page, into dist/.
set -eu
cd "$(dirname "$0")"
cargo build -q --locked --profile wasm --target wasm32-unknown-unknown \
  --config "target.wasm32-unknown-unknown.rustflags=['-Ctarget-feature=${SIMD:-+}simd128']" --target-dir ../target
npx tsc
cp ../target/wasm32-unknown-unknown/wasm/wasm.wasm dist/cl100k.wasm
cp js/index.html dist
