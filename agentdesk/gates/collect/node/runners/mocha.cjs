// Mocha takes one reporter, so this listens to the runner's events beside it.
'use strict';

const { describe, tracing, start } = require('../results.cjs');

module.exports = function ({ exports: { prototype } }) {
  const runs = new WeakMap();

  // The first of these to be called starts the run: loading a file may already fail, or start another runner.
  function wrap(method, after) {
    const original = prototype[method];
    if (!original) return;
    prototype[method] = function (...args) {
      if (!runs.has(this)) runs.set(this, follow(this));
      const run = runs.get(this);
      if (run && tracing && method === 'run') leaveOutUnwanted(this.suite);
      try {
        const value = original.apply(this, args);
        return run && after ? after(run, value) : value;
      } catch (error) {
        run?.failLoad(error);
        throw error;
      }
    };
  }

  wrap('loadFiles');
  wrap('loadFilesAsync', (run, loaded) =>
    loaded.catch((error) => {
      run.failLoad(error);
      throw error;
    }),
  );
  wrap('run', (run, runner) => {
    run.listen(runner);
    return runner;
  });
};

// Every file is still loaded, since one may set up what the others need.
function leaveOutUnwanted(root) {
  const isWanted = ({ file }) => !file || tracing.isWanted(file);
  root.suites = root.suites.filter(isWanted);
  root.tests = root.tests.filter(isWanted);
}

function follow(mocha) {
  const results = start('mocha');
  if (!results) return null;
  let loading;
  mocha.suite.on('pre-require', (_, file) => (loading = file));
  mocha.suite.on('post-require', () => (loading = null));

  function failLoad(error) {
    if (loading) results.add(loading, [], 'failed', describe(error));
    results.end(false);
  }

  function listen(runner) {
    let ended = 0;
    let hookFailed = false;
    const record = (outcome) =>
      results.guard((test, error) => {
        hookFailed ||= test.type === 'hook';
        ended++;
        results.add(test.file ?? test.parent?.file, titles(test), outcome, error && describe(error));
      });
    for (const event of tracing ? ['suite', 'test'] : []) runner.on(event, ({ file }) => tracing.enter(file));
    runner.on('pass', record('passed'));
    runner.on('pending', record('skipped'));
    runner.on('fail', record('failed'));
    // Mocha 1 exits in its own listener.
    runner.prependListener('end', () => {
      // A parallel run does not know its total.
      const stoppedEarly = mocha.options.bail || hookFailed || ended < runner.total;
      results.end(!(results.failures && stoppedEarly));
    });
  }

  return { failLoad: results.guard(failLoad), listen: results.guard(listen) };
}

// Mocha has `titlePath` only since version 4.
function titles(test) {
  if (test.titlePath) return test.titlePath();
  return test.root ? [] : [...(test.parent ? titles(test.parent) : []), test.title];
}
//# sourceURL=agentdesk/mocha.cjs
