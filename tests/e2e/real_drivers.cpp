#include "support/drivers.hpp"

namespace cldoctor::testing {

TEST_CASE("real drivers: each gives a whole report") {
    const std::string name = GENERATE("PoCL 3.1", "PoCL 7.1", "Intel", "Rusticl", "Clover", "Oclgrind", "32-bit PoCL");
    CAPTURE(name);
    Sandbox box;
    const RealDriver driver = real_driver(name);
    if (!driver.add_to(box)) {
        return;
    }
    const int bits = name == "32-bit PoCL" ? 32 : 64;
    const Diagnosis run = box.run("--bits " + std::to_string(bits));
    INFO(run.out);
    CHECK(run.result("kernel.known-answer", driver.id + "/0", bits).status == Status::pass);
    CHECK(run.result("word-size.address-bits", driver.id + "/0", bits).status == Status::pass);
    CHECK(run.status == (name == "Oclgrind" ? 1 : 0));
}

} // namespace cldoctor::testing
