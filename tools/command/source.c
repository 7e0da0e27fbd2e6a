/* jitfold source: prints the text that a compiler would be given. */
#include <stdio.h>
#include <string.h>

#include "commands.h"

outcome run_source(options *parsed) {
    TRY(take_operator(parsed));
    TRY(refuse_operands(parsed));
    if (strchr(parsed->types, ',') != NULL)
        return misuse("'jitfold source' prints one kernel, so it takes one type, not '%s'",
                      parsed->types);
    types_item item;
    const char *rest = parsed->types;
    next_types(&rest, item, &parsed->spec);

    jf_options own = parsed->context;
    device_item first;
    const char *devices = device_list(parsed);
    if (parsed->build.target != NULL) {
        own.device = "cpu"; /* with the target named, there is no need to start a GPU */
    } else if (strchr(devices, ',') != NULL) {
        TRY(take_device(&devices, first));
        own.device = first;
    }

    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    char *source = NULL;
    outcome result = checked(jf_context_create(&own, &context));
    if (result == SUCCEEDED)
        result = checked(create_reducer(context, parsed, &reducer));
    if (result == SUCCEEDED)
        result = checked(jf_reducer_source(reducer, &parsed->build, &source));
    if (result == SUCCEEDED)
        fputs(source, stdout);
    next_types(&rest, item, &parsed->spec);
    jf_source_free(source);
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
    return result;
}
