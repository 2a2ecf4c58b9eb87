// Writes the TypeScript types for the schemas that `schemas.py` prints. With --check, it only
// fails if a file is out of date.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const options = {
  bannerComment: "// Generated from the Python models by `npm run generate`. Do not edit.",
  additionalProperties: false,
  unreachableDefinitions: true,
  style: { printWidth: 100 },
};
const schemas = JSON.parse(execFileSync(process.env.PYTHON ?? "python3", ["schemas.py"]));
for (const [path, $defs] of Object.entries(schemas)) {
  const types = (await compile({ type: "object", $defs }, "Root", options))
    .replace("export interface Root {}\n", "")
    .replace(/( \*\n)? \* This interface was referenced by .*\n.*\n/g, "")
    .replace(/^ *\* @m..Items \d+\n/gm, "")
    .replace(/ *\/\*\*\n +\*\/\n/g, "")
    .replace(/\n{3,}/g, "\n\n");
  if (!process.argv.includes("--check")) writeFileSync(path, types);
  else if (readFileSync(path, "utf8") !== types)
    throw new Error(`${path} is out of date. Run \`npm run generate\`.`);
}
