// Vitest has no way to add a reporter that keeps the project's, so this listens to what it tells them all.
'use strict';

const { existsSync, readdirSync } = require('fs');
const path = require('path');
const { pathToFileURL } = require('url');
const { start } = require('../results.cjs');

module.exports = async function (command) {
  const { prototype } = await findVitestClass(path.join(path.dirname(command), 'dist'));
  const report = prototype.report;
  const listeners = new WeakMap();
  prototype.report = function (event, ...args) {
    if (event === 'onInit' && !listeners.has(this)) listeners.set(this, listen(this));
    listeners.get(this)?.(event, ...args);
    return report.call(this, event, ...args);
  };
};

// The package exports the class only as a type. Its chunk has a hash in its name.
async function findVitestClass(dist) {
  for (const folder of ['chunks', 'vendor'].map((name) => path.join(dist, name)).filter(existsSync)) {
    for (const name of readdirSync(folder).filter((name) => /^cli-api\b.*\.js$/.test(name))) {
      const chunk = await import(pathToFileURL(path.join(folder, name)));
      const found = Object.values(chunk).find((value) => value?.name === 'Vitest');
      if (found) return found;
    }
  }
  throw new Error('its main class was not found');
}

function listen(vitest) {
  const results = start('vitest');
  const added = new Set();
  let complete = true;

  function addTask(file, task, names) {
    const { state = task.mode, errors = [] } = task.result ?? {};
    const add = (outcome) => results.add(file.filepath, names, outcome, errors.map(describe).join('\n'));
    if (task.tasks) {
      task.tasks.forEach((child) => addTask(file, child, [...names, child.name]));
      // A file that did not load, or a suite whose hook failed.
      if (state === 'fail' && errors.length) add('failed');
    } else if (state === 'pass') add('passed');
    else if (state === 'fail') add('failed');
    else if (state === 'skip' || state === 'todo') add('skipped');
    else complete = false;
  }

  function addFile(file) {
    if (!added.has(file.id)) addTask(file, file, [file.projectName]);
    added.add(file.id);
  }

  function finish(unhandled = [], reason) {
    vitest.state.getFiles().forEach(addFile);
    for (const error of vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : unhandled) {
      results.add(error?.VITEST_TEST_PATH, ['unhandled error'], 'failed', describe(error));
    }
    const bailed = vitest.config.bail && results.failures >= vitest.config.bail;
    results.end(complete && !bailed && reason !== 'interrupted');
  }

  return results?.guard((event, ...args) => {
    if (event === 'onTestModuleEnd') addFile(args[0].task);
    // The second is the name before version 3.
    if (event === 'onTestRunEnd' || event === 'onFinished') finish(args[1], args[2]);
  });
}

function describe(error) {
  const { message = String(error), diff, stack = '' } = error ?? {};
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line) && !line.includes('/node_modules/'));
  return [message, diff, ...frames].filter(Boolean).join('\n');
}
//# sourceURL=agentdesk/vitest.cjs
