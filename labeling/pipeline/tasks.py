from labeling.jobs.kinds import JobKind, chores, register
from labeling.pipeline import correcting, deleting, distilling, labelling, loading, mining, preview, training

chores.append(deleting.finish_deletions)
register("load", JobKind("files", loading.load_file))
register("preview", JobKind("files", preview.look_in_job))
register("train", JobKind("models", training.train, lane="training"))
register("compare", JobKind("models", training.train))
register("finetune", JobKind("models", training.finetune, lane="training"))
register("distill", JobKind("models", distilling.distill_student, lane="training"))
register(
    "correct", JobKind("models", correcting.correct_dictionary, lane="correction", assist=correcting.work_on_chunks)
)
register("mine", JobKind("models", mining.mine_text, lane="mining"))
register("mine-clicks", JobKind("files", mining.mine_clicks, lane="clicks"))
register("label", JobKind("models", labelling.label_queries, lane="labelling", assist=labelling.work_on_chunks))
