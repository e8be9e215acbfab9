"""Model Optimizer's flags that mean nothing here, and why."""

# A script that passes these still gets what it asked for, so they only warn.
IGNORED = {
    "--framework": "the file itself tells whether it is ONNX or Paddle",
    "--silent": "mo prints only a summary, and -v prints more",
    "--log-level": "mo keeps no log; -v and --debug tell more",
    "--progress --stream-output": "progress is always shown on a terminal",
    "--static-shape": "shape arithmetic is always folded as far as the input shapes are fixed",
    "--use-new-frontend --use-legacy-frontend": "there is one reader for each format",
    "--share-weights": "weights always stay in their file until they are written",
}

REFUSED = {
    "--data-type": "use --compress-to-fp16 for FP16, and nothing for FP32",
    "--freeze-placeholder-with-value": "use --input 'name->value'",
    "--disable-fusing --disable-gfusing --finegrain-fusing --disable-resnet-optimization": (
        "use --skip with names from `mo rules`"
    ),
    "--disable-nhwc-to-nchw": "inputs and outputs keep their layout unless --layout changes it",
    "--transform": "those transformations work on OpenVINO's own format; add a rule with --extensions",
    "--transformations-config": "write the replacement as a rule, and load it with --extensions",
    "--example-input --example-output": "mo reads saved models and traces nothing; --verify-with takes real inputs",
    (
        "--saved-model-dir --saved-model-tags --input-checkpoint --input-meta-graph --input-model-is-text "
        "--tensorboard-logdir --tensorflow-custom-layer-libraries --tensorflow-custom-operations-config-update "
        "--tensorflow-object-detection-api-pipeline-config"
    ): "it is for TensorFlow models; export to ONNX first, for instance with tf2onnx",
    (
        "--input-proto --caffe-parser-path --k --mean-file --mean-file-offsets --disable-omitting-optional "
        "--enable-flattening-nested-params"
    ): "it is for Caffe models, and mo reads ONNX and Paddle",
    (
        "--input-symbol --nd-prefix-name --pretrained-model-name --save-params-from-nd --legacy-mxnet-model "
        "--enable-ssd-gluoncv"
    ): "it is for MXNet models, and mo reads ONNX and Paddle",
    "--counts --remove-output-softmax --remove-memory": "it is for Kaldi models, and mo reads ONNX and Paddle",
}
