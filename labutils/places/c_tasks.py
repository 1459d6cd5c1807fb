"""What can be done with a reader's C on this machine, short of timing it."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from labutils.errors import BuildError, CrashError, Unavailable
from labutils.measure.workspace import Workspace
from labutils.native import assembly, build, compiler, failures

_SHOWN_OUTPUT_BYTES = 20_000


def _compile(source: str, flags: list[str]) -> dict[str, Any]:
    library = build.build(source, flags)
    signatures = [asdict(signature) for signature in library.signatures.values()]
    return {"signatures": signatures, "warnings": library.warnings}


def _assembly(source: str, flags: list[str], function: str) -> dict[str, Any]:
    lines = assembly.function_lines(build.assemble(source, flags), function)
    return {"lines": lines, "compiler": compiler.find().version}


def _call(
    source: str,
    flags: list[str],
    function: str,
    arrays: list[Any],
    arguments: list[Any],
    time_limit_s: float,
    sanitize: bool,
) -> dict[str, Any]:
    """`arguments` holds scalars, and {"array": n} for the n-th of `arrays`."""
    if sanitize:
        _require_sanitizer()
    library = build.build(source, [*flags, *(build.SANITIZER_FLAGS if sanitize else ())])
    parameters = zip(library.signatures[function].parameters, arguments, strict=True)
    written = {value["array"] for p, value in parameters if p.is_array and not p.is_const}
    copies = [np.array(array) if n in written else array for n, array in enumerate(arrays)]
    values = [copies[value["array"]] if isinstance(value, dict) else value for value in arguments]
    with Workspace(sanitize=sanitize) as workspace:
        workspace.time_limit_s = time_limit_s
        try:
            result = workspace.evaluate(getattr(workspace.load(library), function), *values)
        except CrashError as error:
            printed = workspace.child.output.decode(errors="replace")
            if report := failures.sanitizer_report(printed, source):
                raise CrashError(f"{function} went wrong. {report}") from None
            if sanitize or "touched memory" not in str(error) and "aborted" not in str(error):
                raise
            raise CrashError(
                f"{error}\nTo find the line, run it under AddressSanitizer: add .debug, "
                f"as in kernel.{function}.debug(...)."
            ) from None
    output = workspace.child.output
    cut = "[earlier output left out]\n" if len(output) > _SHOWN_OUTPUT_BYTES else ""
    return {
        "result": result,
        "written": {str(n): copies[n] for n in written},
        "output": cut + output[-_SHOWN_OUTPUT_BYTES:].decode(errors="replace"),
    }


def _require_sanitizer() -> None:
    import resource  # Windows has none, and can still replay a recording

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    if any(limit != resource.RLIM_INFINITY for limit in limits):
        raise Unavailable(
            "AddressSanitizer cannot start under `ulimit -v` or `ulimit -d`. Run it in a job or on "
            "your own computer, or put assert(i < n) before the accesses that you suspect."
        )
    try:
        build.build_harness(sanitize=True)
    except BuildError:
        raise Unavailable(
            "This compiler has no AddressSanitizer library. Install libasan (gcc) or compiler-rt "
            "(clang), or put assert(i < n) before the accesses that you suspect."
        ) from None


TASKS: dict[str, Callable[..., dict[str, Any]]] = {
    "compile": _compile,
    "call": _call,
    "assembly": _assembly,
}
