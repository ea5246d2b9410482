<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="cart" time="0.008185" disabled="0" errors="0" tests="6" failures="2" skipped="1" hostname="host">
		<testcase name="adds" time="0.001122" classname="test"/>
		<testcase name="names café" time="0.000165" classname="test"/>
		<testcase name="names &lt;b>" time="0.000146" classname="test"/>
		<testcase name="totals" time="0.001604" classname="test" failure="4 == 5">
			<failure type="testCodeFailure" message="4 == 5">
[Error [ERR_TEST_FAILURE]: 4 == 5] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: AssertionError [ERR_ASSERTION]: 4 == 5
      at TestContext.&lt;anonymous> (/shop/cart.js:5:31)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Suite.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 4,
    expected: 5,
    operator: '=='
  }
}
			</failure>
		</testcase>
		<testcase name="ships" time="0.000165" classname="test" failure="no courier">
			<failure type="testCodeFailure" message="no courier">
[Error [ERR_TEST_FAILURE]: no courier] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: no courier
      at TestContext.&lt;anonymous> (/shop/cart.js:6:31)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Suite.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Suite.processPendingSubtests (node:internal/test_runner/test:526:7)
}
			</failure>
		</testcase>
		<testcase name="refunds" time="0.002853" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<!-- tests 6 -->
	<!-- suites 1 -->
	<!-- pass 3 -->
	<!-- fail 2 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 296.586787 -->
</testsuites>
