import { readFileSync } from "node:fs";

export function loadRecipes() {
  return JSON.parse(readFileSync("data/recipes/smelting.json", "utf8"));
}
