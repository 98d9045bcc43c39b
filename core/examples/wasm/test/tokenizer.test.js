import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { get_encoding } from "tiktoken";
import { load } from "../dist/tokenizer.js";

const read = (path) => readFileSync(new URL(path, import.meta.url));
const bytes = read("../dist/cl100k.wasm");
const [tokenizer, reference] = [await load(bytes), get_encoding("cl100k_base")];

function assertSameIds(text) {
  const expected = reference.encode_ordinary(text);
  assert.deepEqual(tokenizer.encode(text), expected, JSON.stringify(text.slice(0, 200)));
  assert.equal(tokenizer.count(text), expected.length);
}

test("prose and code have tiktoken's ids", () => {
  const files = ["LICENSE-APACHE", "README.md", "Cargo.lock", "std/src/text/probe.rs"];
  assertSameIds(files.map((file) => read(`../../../../${file}`)).join(""));
  assertSameIds("");
});

test("so do random mixes of awkward parts", () => {
  const parts = [
    ..."aZ sStdm'’ſ07٣Ⅷ½.=/\t\r\n\v\0\x1c\x85\xa0\u2028\u3000\ufeff\u0301\u200dé中文カ한йنक़्ᚠⴰ𐐷𝟗🙂",
    ...["'ll", "'VE", "'re", "  ", "\r\n", " the", "<|endoftext|>", "\ud800", "\udc00", "ᚠ'"],
  ];
  let state = 1;
  const below = (limit) => (state = (state * 48_271) % 0x7fff_ffff) % limit;
  const part = () => parts[below(parts.length)].repeat(below(30) ? 1 : below(150));
  for (let round = 0; round < 30_000; round++) {
    assertSameIds(Array.from({ length: below(12) }, part).join(""));
  }
  assertSameIds(Array.from({ length: 100_000 }, part).join(""));
});

test("so does every character, beside a letter, a digit and a symbol", () => {
  const each = Array.from({ length: 0x32400 }, (_, code) => String.fromCodePoint(code));
  assertSameIds(each.map((character) => `a${character}'s1${character}23.${character}\n`).join(""));
});

test("a piece may end anywhere", () => {
  for (let shift = 0; shift < 12; shift++) {
    assertSameIds(`${" a".repeat(16_378)}${"b".repeat(shift)}🙂 it's 12345 🙂🙂\n\n  x`);
  }
});

test("a long word is merged, and one past the limit is refused", () => {
  for (const part of ["a", " ", "=", "\n", "中", "ab"]) assertSameIds(part.repeat(5003));
  const [eight] = reference.encode_ordinary("a".repeat(8));
  assert.deepEqual(tokenizer.encode("a".repeat(1 << 20)), new Uint32Array(1 << 17).fill(eight));
  assert.throws(() => tokenizer.count("a".repeat(5 << 20)), RangeError);
  assert.throws(() => tokenizer.encode(7), TypeError);
  assertSameIds("It still works.");
});

test("a compiled module loads too, and its memory does not grow with the text", async () => {
  const other = await load(await WebAssembly.compile(bytes));
  assert.equal(other.count(" word".repeat(10_000_000)), 10_000_000);
  assert.ok(other.memoryBytes < 8e6, `${other.memoryBytes}`);
});

test("a damaged image is refused", async () => {
  const damaged = Buffer.from(bytes);
  damaged[damaged.indexOf("wci1") + 20] ^= 1;
  await assert.rejects(load(damaged), /damaged/);
});
