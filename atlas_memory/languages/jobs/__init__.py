"""Job files, which run a project's code: shell and batch scripts, Makefiles and Snakefiles."""

from atlas_memory.languages.outline import Outline
from atlas_memory.languages.standalone import Standalone


class Shell(Standalone):
    name = "shell"
    suffixes: tuple[str, ...] = (".sh", ".bash", ".zsh", ".slurm", ".sbatch", ".pbs", ".lsf", ".sge")
    interpreters: tuple[str, ...] = ("sh", "bash", "zsh", "dash", "ksh")

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.jobs.commands import Commands

        folder = found.path.rpartition("/")[0]
        Commands(found, [folder, ""], anywhere=True).add(found.path, text, 1)


class Make(Standalone):
    name = "make"
    suffixes: tuple[str, ...] = (".mk", "Makefile", "makefile", "GNUmakefile")

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.jobs import make

        make.add_rules(found)


class Snakemake(Standalone):
    name = "snakemake"
    suffixes: tuple[str, ...] = (".smk", "Snakefile", "snakefile")

    def outline(self, text: str, found: Outline) -> None:
        from atlas_memory.languages.jobs import snakemake

        snakemake.add_rules(text, found)
