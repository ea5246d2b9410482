<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="1" skipped="1" tests="6" time="0.175" timestamp="2026-12-29T06:40:14.358012+00:00" hostname="host"><testcase classname="test_cart" name="test_adds" time="0.001" /><testcase classname="test_cart" name="test_names[caf\xe9]" time="0.001" /><testcase classname="test_cart" name="test_names[&lt;b&gt;]" time="0.001" /><testcase classname="test_cart" name="test_totals" time="0.001"><failure message="assert (2 + 2) == 5">&gt;   def test_totals(): assert 2 + 2 == 5
                       ^^^^^^^^^^^^^^^^^
E   assert (2 + 2) == 5

test_cart.py:7: AssertionError</failure></testcase><testcase classname="test_cart" name="test_ships" time="0.005"><error message="failed on setup with &quot;RuntimeError: no courier&quot;">@pytest.fixture
&gt;   def courier(): raise RuntimeError("no courier")
                   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   RuntimeError: no courier

test_cart.py:3: RuntimeError</error></testcase><testcase classname="test_cart" name="test_refunds" time="0.000"><skipped type="pytest.skip" message="later">/shop/test_cart.py:9: later</skipped></testcase></testsuite></testsuites>