#include "support/verifying.hpp"

namespace cldoctor::testing {

std::string sample_kernel(const std::string& name) {
    return shell_word(SOURCE_FOLDER "/tests/kernels/" + name + ".cl");
}

std::string write_kernel(const Sandbox& box, const std::string& body, const std::string& before) {
    return box.write("kernel.cl", before + " kernel void work(global int *out, global int *in) {\n" +
                                      "size_t me = get_global_id(0), mine = get_local_id(0);\n" + body + "\n}\n");
}

Diagnosis verify_kernel(const Sandbox& box, const std::string& options, const std::string& arguments) {
    return box.run("verify " + options + " -- " + shell_word(fixture("run-kernel")) + " " + arguments);
}

std::string against(const std::string& driver) { return "--against " + shell_word(real_driver(driver).library); }

void hide_oclgrind(Sandbox& box) {
    // Its driver is looked for beside its program.
    fs::permissions(box.write("elsewhere/bin/oclgrind", "#!/bin/sh\n"), fs::perms::owner_all);
    box.variables["PATH"] = box.path("elsewhere/bin") + ":" + box.variables["PATH"];
}

bool blames(const Diagnosis& run, Blame blame) {
    return std::ranges::any_of(run.report.findings, [&](const Finding& finding) {
        return finding.blame == blame && finding.severity != Severity::note;
    });
}

} // namespace cldoctor::testing
