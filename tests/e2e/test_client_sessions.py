"""proctor.Session, against a local process and against an HTTP server."""

from support import SOURCE_ROOT, run_script


def test_session_supports_variables_values_and_entry_points(run_client_script):
    run_client_script("""
        data = {"t": (1, {2}), 3: b"\\xff", "$int": 10**30, "f": [float("inf"), 0.1 + 0.2], "z\\0": frozenset()}
        with proctor.Session(variables={"data": data}) as s:
            assert s.run("data").value == data
            assert s.run("x = 2").value is None and s.run("x + y", variables={"y": 1}).value == 3
            source = "async def main(a, b=0):\\n    print('hi')\\n    return a + b + x"
            called = s.run(source, entry_point="main", args=[1])
            assert (called.value, called.stdout) == (3, "hi\\n")
            assert s.run(entry_point="main", args={"a": 1, "b": 5}).value == 8
            error = s.run("pass\\n[][x]").error
            assert (error.type, error.line, error.source) == ("IndexError", 2, "[][x]")
            assert s.run("object()").value_withheld and s.run("print").repr
            assert s.run("a = []; a.append(a); a").value_withheld
            assert s.run("x = 0; sum(iter(int, 1))", limits={"time": "0.1s"}).verdict == "time_limit"
            assert s.run("x").value == 2
            s.reset()
            assert s.run("x").error.type == "NameError" and s.run("data").value == data
        with pytest.raises(proctor.ProctorError, match="no such session"):
            s.run("1")
        with pytest.raises(proctor.ProctorError, match="not plain data"):
            proctor.Session(variables={"f": print})
    """)


def test_session_tools_return_values_and_raise_errors(run_client_script):
    run_client_script("""
        import time
        class Missing(LookupError): pass
        def lookup(key, default=None):
            "Finds it."
            if key == "missing":
                raise Missing("not here")
            return {"a": (1, 2)}[key]
        async def double(n):
            await asyncio.sleep(0.01)
            return 2 * n
        tools = {"lookup": lookup, "double": double, "wait": time.sleep, "leak": lambda: os, "big": lambda: "a" * 2**25,
                 "again": lambda: s.run("1")}
        with proctor.Session(tools=tools, limits={"time": 0.5, "wall_time": 0.5}) as s:
            assert s.run("lookup('a'), lookup.__doc__, await double(2)").value == ((1, 2), "Finds it.", 4)
            caught = "try: lookup(key=k)\\nexcept LookupError as e: seen = type(e).__name__, e.args\\nseen"
            assert s.run(caught, variables={"k": "missing"}).value == ("Missing", ("not here",))
            assert s.run(caught, variables={"k": "b"}).value == ("KeyError", ("b",))
            assert s.run("wait(0.7)").wall_ms < 500
            for refused in "leak()", "lookup(print)":
                assert "not plain data" in s.run(refused).error.message
            assert "larger than" in s.run("big()").error.message
            assert "a tool cannot use" in s.run("again()").error.message
            assert s.run("import asyncio; await asyncio.gather(double(1), double(2))").value == [2, 4]
    """)


def test_session_supports_asyncio_and_threads(run_client_script):
    run_client_script("""
        from concurrent.futures import ThreadPoolExecutor
        async def main():
            arrived = asyncio.Queue()
            async def meet(n):
                arrived.put_nowait(n)
                while arrived.qsize() < 3:
                    await asyncio.sleep(0)
                return n
            async def never():
                await asyncio.sleep(20)
            async with proctor.Session(tools=[meet, never, abs], variables={"n": 0}) as s:
                together = "import asyncio; await asyncio.gather(*map(meet, range(3)))"
                assert (await s.arun(together)).value == [0, 1, 2]
                with pytest.raises(asyncio.TimeoutError):
                    await asyncio.wait_for(s.arun("n = -5; await never()"), 0.2)
                entries = await asyncio.gather(*(s.arun("n = abs(n) + 1; n") for _ in range(20)))
                assert [entry.value for entry in entries] == list(range(1, 21))
                assert s.run("await meet(9)").value == 9
        asyncio.run(main())
        with proctor.Session(tools=[abs], variables={"n": 0}) as s, ThreadPoolExecutor(4) as pool:
            assert sorted(pool.map(lambda _: s.run("n = abs(n) + 1; n").value, range(20))) == list(range(1, 21))
            if not os.fork():
                s.close()
                os._exit(0)
            os.wait()
            assert s.run("n").value == 20
    """)


def test_example_agent_computes_answer(proctor):
    out = run_script(
        proctor,
        f"import runpy; runpy.run_path({str(SOURCE_ROOT / 'examples/agent.py')!r}, run_name='__main__')",
    )
    assert "KeyError" in out and out.splitlines()[-1] == "Answer: 61.5"
