"""Model Optimizer's flags that mean nothing here, and why."""

# A script that passes these still gets what it asked for, so they only warn.
IGNORED = {
    "--framework": "the file itself tells its format",
    "--silent": "mo prints only a summary, and -v prints more",
    "--log-level": "mo keeps no log; -v and --debug tell more",
    "--progress --stream-output": "progress is always shown on a terminal",
    "--static-shape": "shape arithmetic is always folded as far as the input shapes are fixed",
    "--use-new-frontend --use-legacy-frontend": "there is one reader for each format",
    "--share-weights": "weights always stay in their file until they are written",
}

REFUSED = {
    "--freeze-placeholder-with-value": "use --input 'name->value'",
    "--disable-fusing --disable-gfusing --finegrain-fusing --disable-resnet-optimization": (
        "use --skip with names from `mo rules`"
    ),
    "--disable-nhwc-to-nchw": "inputs and outputs keep their layout unless --layout changes it",
    "--transform": "those transformations work on OpenVINO's own format; add a rule with --extensions",
    "--transformations-config": "write the replacement as a rule, and load it with --extensions",
    "--example-input --example-output": "mo reads saved models and traces nothing; --verify-with takes real inputs",
    (
        "--input-checkpoint --input-meta-graph --input-model-is-text "
        "--tensorboard-logdir --tensorflow-custom-layer-libraries --tensorflow-custom-operations-config-update "
        "--tensorflow-object-detection-api-pipeline-config"
    ): "mo reads a SavedModel, a binary frozen graph or a .tflite file; export the model as one of those",
    (
        "--input-proto --caffe-parser-path --k --mean-file --mean-file-offsets --disable-omitting-optional "
        "--enable-flattening-nested-params"
    ): "it is for Caffe models, which mo does not read",
    (
        "--input-symbol --nd-prefix-name --pretrained-model-name --save-params-from-nd --legacy-mxnet-model "
        "--enable-ssd-gluoncv"
    ): "it is for MXNet models, which mo does not read",
    "--counts --remove-output-softmax --remove-memory": "it is for Kaldi models, which mo does not read",
}
