CLI = "src/lab/cli.py"


def test_scripts_use_the_python_that_they_run(lab, uses):
    expected = {
        "python train.py --config=conf/a.yaml > log.txt": {"train.py", "conf/a.yaml"},
        "CUDA_VISIBLE_DEVICES=0 python3.11 -u -m lab.cli": {CLI},
        "python -m lab": {"src/lab/__main__.py"},
        "srun torchrun --nproc_per_node=8 \\\n  tools/plot.py": {"tools/plot.py"},
        "torchrun --standalone -m lab.cli": {CLI},
        "python -m torch.distributed.launch --nproc 2 train.py": {"train.py"},
        "accelerate launch train.py": {"train.py"},
        "uv run train.py": {"train.py"},
        'sbatch --wrap "python train.py"': {"train.py"},
        "cd tools && python plot.py": {"tools/plot.py"},
        'python "$(dirname "$0")/../train.py"': {"train.py"},
        'python "$ROOT"/tools/plot.py': {"tools/plot.py"},
        'SCRIPT="tools/plot.py"\n$PYTHON "${SCRIPT}"': {"tools/plot.py"},
        "ROOT=/scratch/me/lab\n${BIN}python $ROOT/train.py": {"train.py"},
        "./train.py; bash jobs/0.sh": {"train.py", "jobs/0.sh"},
        "python train.py -m lab.cli": {"train.py"},  # Hydra's flag
        "# python train.py\necho python train.py\nrm train.py\ngit commit -m lab": set(),
        "python -m pip install x; python absent.py; python /opt/train.py": set(),
    }
    atlas = lab({f"jobs/{n}.sh": text for n, text in enumerate(expected)} | {"conf/a.yaml": ""})
    assert {text: uses(atlas, f"jobs/{n}.sh") for n, text in enumerate(expected)} == expected


def test_batch_jobs_and_scripts_with_no_suffix_are_read(lab):
    job = "#!/bin/bash\n#SBATCH --partition=ampere\npython train.py"
    atlas = lab({"a.slurm": job, "b.sbatch": job, "bin/go": job})
    found = atlas.relations("train.py", direction="in", relation_type="uses")
    assert [(each.from_id, each.line) for each in found] == [("a.slurm", 3), ("b.sbatch", 3), ("bin/go", 3)]
    assert len(atlas.search("ampere")) == 3


def files(atlas, rule, type):
    return {each.to_id for each in atlas.relations(rule, direction="out", relation_type=type)}


def test_a_makefile_has_targets(lab, uses):
    text = (
        "RUN := python -u\n.PHONY: all fit\nall: fit out/a.png  ## Do it all\n"
        "fit: SEED = 1\n# Fit the model\nfit:\n\t@$(RUN) -m lab.cli \\\n\t  --fast\n\n"
        "define HELP\nno: target\nendef\nout/a.png: tools/plot.py data/%.csv\n\t$(RUN) $< > $@\n"
    )
    atlas = lab({"Makefile": text})
    rules = atlas.search("", entity_type="rule")
    assert {(each.name, each.line_start, each.line_end, each.docstring) for each in rules} == {
        ("all", 3, 3, "Do it all"),
        ("fit", 6, 8, "Fit the model"),
        ("out/a.png", 13, 14, None),
    }
    assert uses(atlas, "Makefile::all") == {"Makefile::fit", "Makefile::out/a_png"}
    assert uses(atlas, "Makefile::fit") == {CLI}
    assert uses(atlas, "Makefile::out/a.png") == {"tools/plot.py"}
    assert files(atlas, "Makefile::out/a.png", "reads") == {"data/*.csv"}
    assert files(atlas, "Makefile::out/a.png", "writes") == {"out/a.png"}


def test_a_snakefile_has_rules(lab, uses):
    text = '''
        configfile: "conf/a.yaml"
        include: "rules/more.smk"

        rule fit:
            """Fit one sample."""
            input:
                table="data/{sample}.csv",
                rest=expand("data/{n}/x.tsv", n=["no.csv"]),
                other=lookup("no.csv"), joined=BASE + "no.csv",
            output: temp("results/{sample,[a-z]{2}}.json"), report("a.pdf", caption="no.txt")
            script:
                "../tools/plot.py"

        if True:
            checkpoint plot:
                input: rules.fit.output
                shell:
                    """
        python -m lab.cli {input}
                    """
    '''
    atlas = lab({"workflow/Snakefile": text, "workflow/rules/more.smk": "", "conf/a.yaml": ""})
    fit, plot = atlas.search("", entity_type="rule")
    assert (fit.line_start, fit.line_end, fit.docstring, plot.line_end) == (4, 12, "Fit one sample.", 20)
    assert uses(atlas, "workflow/Snakefile") == {"conf/a.yaml", "workflow/rules/more.smk"}
    assert uses(atlas, fit.id) == {"tools/plot.py"}
    assert uses(atlas, plot.id) == {fit.id, CLI}
    assert files(atlas, fit.id, "reads") == {"data/*.csv", "data/*/x.tsv"}
    assert files(atlas, fit.id, "writes") == {"results/*.json", "a.pdf"}
