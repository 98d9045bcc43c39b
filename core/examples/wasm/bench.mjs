// Usage: node bench.mjs MODULE.wasm TEXT
// Times the model stage on the second half of the text, after one pass over the first.
import { readFileSync } from "node:fs";
import { load } from "./tokenizer.mjs";

const [module, file] = process.argv.slice(2);
const documents = readFileSync(file, "utf8").match(/[^]{1,10000}/gu);
const rounds = [];
for (let round = 0; round < 7; round++) {
  const { wasm, split } = await load(readFileSync(module));
  const [uncached, cached] = [wasm.encode_uncached, wasm.encode].map((stage) =>
    documents.reduce((total, document, index) => {
      split(document);
      const start = performance.now();
      stage();
      return index < documents.length / 2 ? 0 : total + performance.now() - start;
    }, 0),
  );
  rounds.push({ uncached, cached, ratio: uncached / cached });
}
const { uncached, cached, ratio } = rounds.sort((a, b) => a.ratio - b.ratio)[3];
console.log(`uncached ${uncached.toFixed(1)} ms, cached ${cached.toFixed(1)} ms: ${ratio.toFixed(2)} times`);
