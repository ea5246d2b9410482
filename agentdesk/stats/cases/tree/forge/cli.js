import { loadRecipes } from "./recipes.js";

const commands = {
  list: () => console.log(Object.keys(loadRecipes()).join("\n")),
};

commands[process.argv[2]]();
