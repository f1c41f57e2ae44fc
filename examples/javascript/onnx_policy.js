// An exported policy in JavaScript. It reads the same lines as ../onnx_policy.py, and prints each choice.
//
// npm install
// node onnx_policy.js policy.onnx < decisions.jsonl

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { InferenceSession, Tensor, env } from "onnxruntime-web";
import protobuf from "protobufjs";

// ONNX Runtime's JavaScript API hides a model's metadata, so this reads that one field of the file.
const Model = protobuf
  .parse(`syntax = "proto3"; message Model { map<string, string> metadata = 14; }`)
  .root.lookupType("Model");

env.wasm.numThreads = 1;

export async function loadPolicy(bytes) {
  const declared = JSON.parse(Model.decode(bytes).metadata.schedlab ?? "{}");
  if (declared.format !== 1) throw new Error(`the file has format ${declared.format}, and this program reads 1`);
  const session = await InferenceSession.create(bytes);
  const widths = Object.fromEntries(session.inputMetadata.map(({ name, shape }) => [name, shape.at(-1)]));

  // Each candidate's score, and the index of the best.
  return async function run({ candidates, context, kind, graph }) {
    const index = declared.kinds.length > 1 ? declared.kinds.findIndex(({ name }) => name === kind) : 0;
    if (index < 0) throw new Error(`the policy has no kind of decision '${kind}'`);
    const columns = declared.kinds[index];
    const stop = Object.fromEntries(columns.candidate.map(({ name }) => [name, Number(name === "stop")]));
    const rows = candidates.map((each) => (each.stop ? stop : { stop: 0, ...each }));
    if (!columns.graph) graph = { nodes: [], edges: [], node_part: [], candidate_node: rows.map(() => -1) };
    const parts = new Map([...new Set(graph.node_part)].map((label, part) => [label, part]));
    const inputs = {
      candidates: () => table(rows, columns.candidate, widths.candidates),
      context: () => table([context], columns.context, widths.context).reshape([widths.context]),
      kind: () => integers([index], []),
      nodes: () => table(graph.nodes, declared.node, widths.nodes),
      edges: () => integers(graph.edges.flat(), [graph.edges.length, 2]),
      node_part: () => integers(graph.node_part.map((label) => parts.get(label))),
      candidate_node: () => integers(graph.candidate_node),
    };
    const { scores, choice } = await session.run(
      Object.fromEntries(session.inputNames.map((name) => [name, inputs[name]()])),
    );
    return { scores: [...scores.data], choice: Number(choice.data[0]) };
  };
}

// A row a record. Zeros fill it to the width of the widest kind.
function table(records, features, width) {
  const values = new Float64Array(records.length * width);
  records.forEach((record, row) =>
    features.forEach(({ name }, column) => {
      if (!Number.isFinite(record[name])) throw new Error(`the feature '${name}' is missing, or not finite`);
      values[row * width + column] = record[name];
    }),
  );
  return new Tensor("float64", values, [records.length, width]);
}

function integers(values, shape = [values.length]) {
  return new Tensor("int64", BigInt64Array.from(values, BigInt), shape);
}

if (process.argv[1] && import.meta.url === pathToFileURL(process.argv[1]).href) {
  const run = await loadPolicy(await readFile(process.argv[2]));
  for await (const line of createInterface({ input: process.stdin })) {
    console.log((await run(JSON.parse(line))).choice);
  }
}
