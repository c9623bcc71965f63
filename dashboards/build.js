// Builds dist/ from src/. The output depends only on the sources and package-lock.json.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: { app: "src/main.tsx", index: "src/index.html", icon: "src/icon.svg" },
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "dataurl" },
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  legalComments: "none",
  banner: { js: "/* The licences of the libraries in this file are in licenses.txt. */" },
  metafile: true,
  logLevel: "warning",
});

const libraries = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
writeFileSync("dist/licenses.txt", [...new Set(libraries.map(licenceOf))].sort().join("\n\n"));

function licenceOf(directory) {
  const read = (file) => readFileSync(`${directory}/${file}`, "utf8").replaceAll("\r\n", "\n");
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file`);
  return `======== ${name} ${version} (${license})\n\n${files.sort().map(read).join("\n")}`;
}
