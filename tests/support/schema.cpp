#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "support/sandbox.hpp"

namespace cldoctor::testing {
namespace {

using Adapter = valijson::adapters::NlohmannJsonAdapter;

/// The published schema lets reports grow. Closing it shows keys that it has not been told about.
void close_objects(nlohmann::json& node) { // NOLINT(misc-no-recursion)
    if (node.is_object() && node.contains("required")) {
        node["additionalProperties"] = false;
    }
    for (auto& child : node) {
        if (child.is_structured()) {
            close_objects(child);
        }
    }
}

valijson::Schema* read_schema() {
    auto source = nlohmann::json::parse(system::read_start(SOURCE_FOLDER "/reports/report.schema.json"));
    close_objects(source);
    auto* const schema = new valijson::Schema;
    valijson::SchemaParser().populateSchema(Adapter(source), *schema);
    return schema;
}

} // namespace

Strings schema_violations(const std::string& report) {
    static const valijson::Schema& schema = *read_schema();
    const auto document = nlohmann::json::parse(report);
    valijson::ValidationResults results;
    Strings violations;
    if (!valijson::Validator().validate(schema, Adapter(document), &results)) {
        for (const auto& error : results) {
            violations.push_back(join(error.context, "") + ": " + error.description);
        }
    }
    return violations;
}

} // namespace cldoctor::testing
