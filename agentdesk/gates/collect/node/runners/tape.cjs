// A tape test is one case, which fails if any of its assertions does. Assertions are seldom named, and tests are.
'use strict';

const { inspect } = require('util');
const { describe, filesIn, start } = require('../results.cjs');

module.exports = function ({ exports: { prototype } }) {
  const running = new Map();
  let queue;
  let crash;
  const results = start('tape', atExit);
  if (!results) return;
  process.on('uncaughtExceptionMonitor', (error) => (crash = { error }));

  const push = prototype.push;
  prototype.push = function (test) {
    // Any later queue is a harness that a test made.
    queue ??= this;
    if (this === queue) results.guard(follow)(test, filesIn(new Error().stack)[0], [test.name]);
    return push.call(this, test);
  };

  function follow(test, file, names) {
    const failures = [];
    let assertions = 0;
    let subtests = 0;
    const fail = (...more) => results.add(file, names, 'failed', [...failures, ...more].join('\n'));
    const on = (event, listener) => test.on(event, results.guard(listener));
    on('prerun', () => running.set(test, fail));
    on('test', (subtest) => {
      subtests++;
      follow(subtest, file, [...names, subtest.name]);
    });
    on('result', (assertion) => {
      if (typeof assertion === 'string') return;
      assertions++;
      if (assertion.ok || assertion.todo) return;
      if (running.has(test)) failures.push(explain(assertion));
      else fail(explain(assertion));
    });
    on('end', () => {
      if (!running.delete(test)) return;
      if (failures.length) fail();
      else if (test._skip || test._todo) results.add(file, names, 'skipped');
      else if (assertions || !subtests) results.add(file, names, 'passed');
    });
  }

  function atExit() {
    const failInnermost = [...running.values()].pop();
    // The project may have handled the error, and gone on.
    const crashed = crash && process.exitCode;
    if (failInnermost) failInnermost(crashed ? describe(crash.error) : 'the test never ended');
    else if (crashed) results.add(filesIn(crash.error?.stack).pop() ?? process.argv[1], [], 'failed', describe(crash.error));
    return !failInnermost && !crashed && (!queue?.tests.length || queue._only);
  }
};

function explain(assertion) {
  const values = ['expected', 'actual'].filter((key) => key in assertion);
  const lines = values.map((key) => `${key}: ${inspect(assertion[key], { depth: 5 })}`);
  return [assertion.name, ...lines, assertion.at && `at ${assertion.at}`].filter(Boolean).join('\n');
}
//# sourceURL=agentdesk/tape.cjs
