arch_includes = include_directories('.')
arch_hot_sources = files('context.S', 'features.c', 'stubs.S', 'trampolines.S')
arch_patch_sources = files('decoder.c', 'pad.c', 'references.c', 'site.c', 'slot_loads.c',
                           'survey.c')
arch_site_sources = files('enter_site.S')

# Skylake and its kin decode a branch again each time if it touches a 32-byte boundary. That made a
# marker a sixth dearer. The first spelling is clang's.
arch_hot_args = cc.first_supported_argument('-mbranches-within-32B-boundaries',
                                            '-Wa,-mbranches-within-32B-boundaries')

# Only the headers: the library is loaded when it is needed.
cc.has_header('Zydis/Zydis.h', required: true)
