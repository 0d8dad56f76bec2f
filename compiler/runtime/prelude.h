/* Every source starts with this. It mends what clang, which compiles for SPARC here, would silently get wrong. */

#define __builtin_extract_return_addr(address) ((void *)(address))
#define __builtin_frob_return_addr(address) ((void *)(address))
#define __builtin___clear_cache(start, end) ((void)(start), (void)(end))

/* clang ignores this attribute of GCC's, and would then read each member in the wrong order. */
#define scalar_storage_order(order) _Pragma("GCC error \"the attribute `scalar_storage_order` is not supported\"")
#define __scalar_storage_order__(order) scalar_storage_order(order)

