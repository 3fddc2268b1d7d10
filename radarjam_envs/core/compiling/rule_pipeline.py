"""Numba's compiler, less the work that is wasted on a rule, which only ever runs inside a kernel.

Numba would optimise each rule three times and make machine code of it, and then do so again for
every rule that calls it. One light pass each cuts a quarter from the time to compile.
"""

# mypy: disable-error-code="no-untyped-call"

import dis
from typing import Any

from llvmlite.binding import create_new_module_pass_manager
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _ForLinkingOnly(JITCodeLibrary):
    """The LLVM of one rule. It is never loaded, so it has no address and no environment."""

    has_loop = False
    """A loop needs Numba's own passes: without them, some learners run a quarter slower."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if self.has_loop:
            super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        if self.has_loop:
            super()._optimize_final_module()
            return
        passes = create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Numba calls this on `codegen`, to write to the loaded code."""


class RulePipeline(Compiler):
    """The `pipeline_class` of our own rules. A user's may print, which needs an environment."""

    def define_pipelines(self) -> Any:
        function = self.state.func_id
        self.state.library = _ForLinkingOnly(self.state.targetctx.codegen(), function.func_qualname)
        steps = dis.get_instructions(function.code)
        self.state.library.has_loop = any("BACKWARD" in step.opname for step in steps)
        return super().define_pipelines()
