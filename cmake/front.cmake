# The front process.

# Rules and probes register themselves, so they are object libraries: an archive would drop them.
cldoctor_objects(cldoctor_base src/text/*.cpp src/system/*.cpp src/system/${system}/*.cpp reports/model/*.cpp)
cldoctor_objects(cldoctor_harness src/harness/*.cpp src/cl/*.cpp EXCLUDE seam.cpp)
cldoctor_objects(cldoctor_inventory src/inventory/*.cpp src/inventory/${system}/*.cpp)
cldoctor_objects(cldoctor_diagnose src/diagnose/*.cpp)
cldoctor_objects(cldoctor_repro src/repro/*.cpp)
cldoctor_objects(cldoctor_reports reports/*.cpp src/reporting/*.cpp)
cldoctor_embed(embedded_texts src/repro/prelude.c reports/*.css)
target_sources(cldoctor_reports PRIVATE ${embedded_texts})
cldoctor_objects(cldoctor_rules src/diagnose/rules/*.cpp)
cldoctor_objects(cldoctor_tracing src/trace/*.cpp src/diagnose/program_rules/*.cpp)
set(cldoctor_front cldoctor_base cldoctor_harness cldoctor_inventory cldoctor_diagnose cldoctor_rules cldoctor_repro
  cldoctor_reports cldoctor_tracing cldoctor_ledger)

cldoctor_objects(cldoctor_cli src/cli/*.cpp)
target_compile_definitions(cldoctor_cli PRIVATE CLDOCTOR_VERSION="${PROJECT_VERSION}")
add_executable(cldoctor)
target_link_libraries(cldoctor PRIVATE cldoctor_cli ${cldoctor_front} cldoctor_settings cldoctor_standalone)

if(WIN32)
  enable_language(RC)
  target_sources(cldoctor PRIVATE src/system/windows/cldoctor.rc)
endif()
