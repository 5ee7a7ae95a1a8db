# The front and the layer once more, under AddressSanitizer and UBSan, for the tests.

set(address_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(cldoctor_sanitizers INTERFACE)
# Checks of null, alignment and the like at every member access would double the time of the build.
target_compile_options(cldoctor_sanitizers INTERFACE -O0 ${address_flags} -fno-sanitize=vptr,null,alignment,pointer-overflow)
target_link_options(cldoctor_sanitizers INTERFACE ${address_flags})

set(sanitized_front base${own_bits} protocol${own_bits} ${front_parts})
list(REMOVE_ITEM sanitized_front front_commands front_twins)
foreach(part ${sanitized_front} layer${own_bits})
  get_target_property(sources ${part} SOURCES)
  cldoctor_objects(${part}_address ${sources})
  target_link_libraries(${part}_address PRIVATE cldoctor_sanitizers)
endforeach()
list(TRANSFORM sanitized_front APPEND _address)
set(with_precompiled_header ${sanitized_front})
list(POP_FRONT with_precompiled_header)
cldoctor_share_precompiled_header(precompiled_address ${with_precompiled_header})
target_link_libraries(precompiled_address PRIVATE cldoctor_sanitizers)

set_target_properties(base${own_bits}_address layer${own_bits}_address PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(layer_address SHARED)
target_link_libraries(layer_address PRIVATE layer${own_bits}_address base${own_bits}_address cldoctor_ledger_address
  cldoctor_sanitizers)
target_link_options(layer_address PRIVATE LINKER:--gc-sections LINKER:-Bsymbolic LINKER:-z,nodelete
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/layer-exports.map)
set_target_properties(layer_address PROPERTIES OUTPUT_NAME cldoctor-trace
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fixtures/address)
