// Writes both bundles into the Python package, with the licences of the libraries in them.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const pages = {
  report: "../src/dagjudge/render/html/assets",
  studio: "../src/dagjudge/tools/studio/static",
};

function licences(inputs) {
  const packages = inputs.map((path) => path.match(/node_modules\/(@[^/]+\/)?[^/]+/)?.[0]);
  const holders = new Map();
  for (const folder of [...new Set(packages.filter(Boolean))].sort()) {
    const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    const licence = readFileSync(`${folder}/${file}`, "utf8").trim();
    holders.set(licence, `${holders.get(licence) ?? ""}${name} ${version}\n`);
  }
  return [...holders].map(([licence, names]) => `${names}\n${licence}`).join("\n\n---\n\n");
}

for (const [page, outdir] of Object.entries(pages)) {
  const note = "Generated from frontend/ by `npm run build`.";
  const { metafile } = buildSync({
    entryPoints: [
      { in: `src/${page}/main.tsx`, out: page },
      { in: `src/${page}/main.css`, out: page },
    ],
    outdir,
    bundle: true,
    minify: true,
    format: "esm",
    metafile: true,
    banner: { css: `/* ${note} */` },
  });
  // A report travels alone, so the licences are inside the script.
  const script = `${outdir}/${page}.js`;
  const banner = `/* ${note} It holds:\n\n${licences(Object.keys(metafile.inputs))}\n*/\n`;
  writeFileSync(script, banner.replaceAll("\r", "") + readFileSync(script, "utf8"));
}
