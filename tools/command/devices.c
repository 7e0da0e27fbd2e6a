/* jitfold devices: one line for each device. */
#include <stdio.h>

#include "commands.h"

static void explain_missing_gpu(void) {
    jf_options gpu = JF_OPTIONS_INIT;
    jf_context *context = NULL;
    gpu.device = "cuda";
    if (jf_context_create(&gpu, &context) != JF_OK)
        say("%s", jf_last_error());
    jf_context_destroy(context);
}

outcome run_devices(options *parsed) {
    TRY(refuse_operands(parsed));
    const size_t count = jf_device_count();
    for (size_t index = 0; index < count; index++) {
        jf_device_info info = JF_DEVICE_INFO_INIT;
        TRY(checked(jf_device_describe(index, &info)));
        printf("%s\t%s\t%zu %s\t%.1f GiB\t%s\n", info.id, info.target, info.processors,
               index + 1 < count ? "SMs" : "cores", (double)info.memory / (1 << 30), info.name);
    }
    fflush(stdout);
    if (count == 1)
        explain_missing_gpu();
    return SUCCEEDED;
}
