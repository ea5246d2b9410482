import { writeFileSync } from "node:fs";

export function buildCatalogue(recipes, path) {
  const catalogue = Object.keys(recipes).sort();
  writeFileSync(path, JSON.stringify(catalogue));
  return catalogue;
}

export function validateCatalogue(catalogue) {
  if (catalogue.length === 0) throw new Error("the catalogue is empty");
}
