// Usage: node run.mjs MODULE.wasm TEXT [EXPECTED.json]
// Prints the text's ids, or checks them, cold and warm, against those of the `native` program.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { load } from "./tokenizer.mjs";

const [module, file, expected] = process.argv.slice(2);
const { encode } = await load(readFileSync(module));
const text = readFileSync(file, "utf8");
if (expected) {
  const ids = JSON.parse(readFileSync(expected, "utf8"));
  assert.deepEqual([encode(text), encode(text)], [ids, ids]);
  console.log(`${ids.length} ids match the native ones`);
} else {
  console.log(encode(text).join(" "));
}
