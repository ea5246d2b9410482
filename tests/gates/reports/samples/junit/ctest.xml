<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="6"
	failures="2"
	disabled="1"
	skipped="0"
	hostname=""
	time="0"
	timestamp="2026-12-29T06:40:14"
	>
	<testcase name="adds" classname="adds" time="0.00401594" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="names_café" classname="names_café" time="0.00681965" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="names_markup" classname="names_markup" time="0.00441797" status="run">
		<system-out>&lt;b&gt;
</system-out>
	</testcase>
	<testcase name="totals" classname="totals" time="0.00781709" status="fail">
		<failure message=""/>
		<system-out>4 is not 5
</system-out>
	</testcase>
	<testcase name="ships" classname="ships" time="0.00719701" status="fail">
		<failure message=""/>
		<system-out>no courier
</system-out>
	</testcase>
	<testcase name="refunds" classname="refunds" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
</testsuite>
