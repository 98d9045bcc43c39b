// Usage: npm run bench -- TEXT...
// Times each tokenizer from a JS string to ids, on the first 1 MB of each text, in a new process each time.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { gzipSync } from "node:zlib";

const ROUNDS = 9;
const MODULE = new URL("dist/cl100k.wasm", import.meta.url);

/** Each imports its tokenizer, and gives its quickest call that takes special tokens as text. */
const CONTENDERS = {
  async wordcache() {
    const { load } = await import("./dist/tokenizer.js");
    const tokenizer = await load(readFileSync(MODULE));
    return { encode: tokenizer.encode, memory: tokenizer.memoryBytes };
  },
  async "gpt-tokenizer"() {
    const { encode } = await import("gpt-tokenizer/encoding/cl100k_base");
    return { encode: (text) => encode(text, { disallowedSpecial: new Set() }) };
  },
  async tiktoken() {
    const encoding = (await import("tiktoken")).get_encoding("cl100k_base");
    return { encode: (text) => encoding.encode_ordinary(text) };
  },
};

async function measure(name, file) {
  const text = readFileSync(file).subarray(0, 1_000_000).toString();
  const began = performance.now();
  const { encode, memory } = await CONTENDERS[name]();
  encode("Hello");
  const started = performance.now();
  const ids = encode(text);
  const pass = performance.now() - started;
  const sum = createHash("sha256").update(Uint32Array.from(ids)).digest("hex");
  return { start: started - began, pass, memory, sum };
}

function compare(file) {
  const names = Object.keys(CONTENDERS);
  const run = (name) => JSON.parse(execFileSync(process.execPath, [process.argv[1], "--one", name, file]));
  const rounds = Array.from({ length: ROUNDS }, () => names.map(run));
  assert.equal(new Set(rounds.flat().map(({ sum }) => sum)).size, 1, `the ids of ${file} differ`);
  const median = (figure) => rounds.map(figure).sort((a, b) => a - b)[ROUNDS >> 1].toFixed(1);
  console.log(basename(file));
  names.forEach((name, at) => {
    const [start, pass] = [median((round) => round[at].start), median((round) => round[at].pass)];
    console.log(`  ${name}: ${start} ms to start, ${pass} ms for the first pass`);
  });
  const ratio = median(([ours, ...peers]) => Math.min(...peers.map(({ pass }) => pass)) / ours.pass);
  console.log(`  ${ratio} times the faster peer, in ${median(([ours]) => ours.memory / 1e6)} MB after start-up`);
}

const files = process.argv.slice(2);
if (files[0] === "--one") {
  console.log(JSON.stringify(await measure(files[1], files[2])));
} else {
  console.log(`cl100k.wasm: ${(gzipSync(readFileSync(MODULE)).length / 1e6).toFixed(2)} MB gzipped`);
  // npm runs a script in its package's folder, but the user typed a path from their own.
  files.forEach((file) => compare(resolve(process.env.INIT_CWD ?? "", file)));
}
