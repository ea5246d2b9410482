// Decides, through the environment, whether the processes that this one starts report their tests.
'use strict';

const path = require('path');

const OPTION = `--require "${path.join(__dirname, 'preload.cjs').replace(/["\\]/g, '\\$&')}"`;
const SHIM = path.join(__dirname, 'bin');

const withoutShim = (search = '') => search.split(':').filter((folder) => folder !== SHIM).join(':');
const withShim = (search) => `${SHIM}:${withoutShim(search)}`;

// Carries the request for results past `command`, which may be a tool that would lose it.
exports.include = function (command) {
  const env = process.env;
  // Turbo hides from its tasks every variable but those it knows, and its own.
  env.AGENTDESK_RESULTS = env.AGENTDESK_RESULTS || env.TURBO_AGENTDESK_RESULTS;
  if (/\/bin\/turbo$/.test(command)) env.TURBO_AGENTDESK_RESULTS = env.AGENTDESK_RESULTS;
  else delete env.TURBO_AGENTDESK_RESULTS;

  env.AGENTDESK_NODE_OPTION = OPTION;
  if (env.PATH) env.PATH = withShim(env.PATH);
  if (/\/yarn[^/]*$/.test(command)) keepShimFirst();
};

// Yarn puts a `node` of its own at the front of a script's PATH.
function keepShimFirst() {
  const { prototype } = require('child_process').ChildProcess;
  const spawn = prototype.spawn;
  prototype.spawn = function (options) {
    const reorder = (pair) => (pair.startsWith('PATH=') ? `PATH=${withShim(pair.slice(5))}` : pair);
    options.envPairs = options.envPairs.map(reorder);
    return spawn.call(this, options);
  };
}

// Leaves workers, and whatever a test starts, as they would be outside a gate. Returns the function that undoes it.
exports.exclude = function () {
  const env = process.env;
  const without = (options = '', ours = '') => options.split(ours).join('').trim();
  const outside = {
    AGENTDESK_RESULTS: '',
    NODE_OPTIONS: without(env.NODE_OPTIONS, OPTION),
    PATH: withoutShim(env.PATH),
    PYTEST_ADDOPTS: without(env.PYTEST_ADDOPTS, env.AGENTDESK_SPARE_OPTION),
  };
  const inside = Object.fromEntries(Object.keys(outside).map((name) => [name, env[name]]));
  setVariables(outside);
  return () => setVariables(inside);
};

function setVariables(variables) {
  for (const [name, value] of Object.entries(variables)) {
    if (value) process.env[name] = value;
    else delete process.env[name];
  }
}
//# sourceURL=agentdesk/children.cjs
