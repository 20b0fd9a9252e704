/* libunwind's remote interface, as perf calls it, for `stepwind check --unwinder-cmd`.
 *
 *     cc -O2 adapters/libunwind-remote.c -o libunwind-remote -lunwind-generic
 *
 * A build of libunwind serves one architecture. See docs/plugging-in.md. */

#include "protocol.h"

#include <libunwind.h>

#include "eh_frame_index.h"

/* Exported for perf and libunwind-ptrace, but in no installed header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int, void *);

#ifdef UNW_TARGET_AARCH64
static const bool IS_FOR_AARCH64 = true;
#else
static const bool IS_FOR_AARCH64 = false;
#endif

/* ---- Modules. Their tables are kept here, since libunwind reads them a word for each byte. */

struct table {
    uint64_t address, size;
    unsigned char *bytes;
};

static struct module {
    unw_dyn_info_t search;
    struct table frames, index; /* `.eh_frame` and `.eh_frame_hdr` */
    struct module *next;
} *modules;

static unw_addr_space_t space;

/* Copies those of the bytes that lie in the table, and counts them. */
static size_t read_table(const struct table *table, uint64_t address, void *result, size_t size) {
    size_t count = 0;
    if (address + size <= table->address || address >= table->address + table->size) return 0;
    for (size_t i = 0; i < size; i++) {
        uint64_t offset = address + i - table->address;
        if (offset < table->size) ((unsigned char *)result)[i] = table->bytes[offset], count++;
    }
    return count;
}

/* Points libunwind to the sorted list in `.eh_frame_hdr`. */
static bool use_own_index(struct module *module) {
    /* Version 1, a 4-byte pointer and count, and pairs of 4-byte offsets: what every linker writes. */
    static const unsigned char USUAL[] = {1, 0x1b, 0x03, 0x3b};
    struct { unsigned char format[4]; uint32_t frames, count; } header;

    uint64_t address = module->index.address;
    if (read_table(&module->index, address, &header, sizeof header) < sizeof header ||
        memcmp(header.format, USUAL, sizeof USUAL) != 0)
        return false;
    module->search.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    module->search.u.rti = (unw_dyn_remote_table_info_t){
        .segbase = address, .table_data = address + sizeof header, .table_len = header.count};
    return true;
}

/* libunwind reads a list as it reads the process, so this one gets an address that no process has. */
static void make_index(struct module *module) {
    static uint64_t address = 1ull << 63;
    const struct table *frames = &module->frames;
    struct index_entry *entries = allocated(calloc(frames->size / 16 + 1, sizeof *entries));
    size_t count = index_frames(frames->bytes, frames->size, frames->address, module->search.start_ip,
                                module->search.end_ip, entries);
    free(module->index.bytes);
    module->index = (struct table){address, count * sizeof *entries, (unsigned char *)entries};
    module->search.format = UNW_INFO_FORMAT_IP_OFFSET;
    module->search.u.rti = (unw_dyn_remote_table_info_t){
        .segbase = frames->address, .table_data = address, .table_len = count};
    address += module->index.size;
}

static void add_module(const char **cursor) {
    struct module *module = allocated(calloc(1, sizeof *module));
    module->search.start_ip = word(cursor, "start");
    module->search.end_ip = word(cursor, "end");
    for (field(cursor, "sections"); next_object(cursor);) {
        const char *name = field(cursor, "name");
        uint64_t address = word(cursor, "address");
        const char *hex = field(cursor, "data") + 1;
        *cursor = strchr(hex, '"');
        struct table *table = starts(name, "\".eh_frame\"")       ? &module->frames
                              : starts(name, "\".eh_frame_hdr\"") ? &module->index
                                                                  : NULL;
        if (!table || table->bytes) continue;
        size_t size = (*cursor - hex) / 2;
        *table = (struct table){address, size, allocated(malloc(size + 1))};
        decode(hex, table->bytes, size);
    }
    if (!use_own_index(module)) make_index(module);
    module->next = modules;
    modules = module;
}

/* ---- Accessors. */

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                          int needs_rules, void *argument) {
    for (struct module *module = modules; module; module = module->next)
        if (pc >= module->search.start_ip && pc < module->search.end_ip)
            return search_unwind_table(space, pc, &module->search, info, needs_rules, argument);
    return -UNW_ENOINFO;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument) {
    (void)space, (void)info, (void)argument;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *argument) {
    (void)space, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
                      void *argument) {
    (void)space, (void)argument;
    if (writes) return -UNW_EINVAL;
    /* It reads aligned words, so one may hang over the end of a table, or span both. */
    size_t count = *value = 0;
    for (const struct module *module = modules; module; module = module->next)
        count += read_table(&module->frames, address, value, sizeof *value) +
                 read_table(&module->index, address, value, sizeof *value);
    return count || read_memory(address, value) ? 0 : -UNW_EINVAL;
}

/* libunwind numbers the general-purpose registers as DWARF does, and the pc comes next. */
static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
                      void *argument) {
    (void)space, (void)argument;
    if (writes || (unsigned)number > register_count()) return -UNW_EBADREG;
    *value = (unsigned)number == register_count() ? sample.pc : sample.registers[number];
    return 0;
}

static int access_fpreg(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int writes,
                        void *argument) {
    (void)space, (void)number, (void)value, (void)writes, (void)argument;
    return -UNW_EBADREG;
}

/* On aarch64, 1.8 calls this unchecked wherever a table fails it. perf gives no names either. */
static int get_proc_name(unw_addr_space_t space, unw_word_t address, char *name, size_t size,
                         unw_word_t *offset, void *argument) {
    (void)space, (void)address, (void)name, (void)size, (void)offset, (void)argument;
    return -UNW_EINVAL;
}

#if UNW_VERSION >= UNW_VERSION_CODE(1, 7)
static unw_word_t ptrauth_insn_mask(unw_addr_space_t space, void *argument) {
    (void)space, (void)argument;
    return target.signature_mask;
}
#endif

/* ---- Samples. */

static bool recover(void *cursor, unsigned number, uint64_t *value) {
    return unw_get_reg(cursor, number, value) == 0;
}

static const char *unwind(void) {
    unw_cursor_t cursor;
    unw_word_t address;
    int status = unw_init_remote(&cursor, space, NULL);
    while (status >= 0 && sample.depth < MAX_FRAMES) {
        status = unw_get_reg(&cursor, UNW_REG_IP, &address);
        if (status < 0 || (!address && sample.depth)) break;
        add_frame(address, &cursor, recover);
        if ((status = unw_step(&cursor)) == 0) break;
    }
    return status < 0 ? unw_strerror(status) : NULL;
}

static const char *attach(const char *cursor) {
    static unw_accessors_t accessors = {
        .find_proc_info = find_proc_info, .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = get_dyn_info_list_addr, .access_mem = access_mem,
        .access_reg = access_reg, .access_fpreg = access_fpreg, .get_proc_name = get_proc_name,
#if UNW_VERSION >= UNW_VERSION_CODE(1, 7)
        .ptrauth_insn_mask = ptrauth_insn_mask,
#endif
    };

    if (!target.is_linux) return "libunwind unwinds Linux programs only";
    if (target.aarch64 != IS_FOR_AARCH64) return "this build of libunwind is for the other architecture";
    for (struct module *next; modules; modules = next) {
        next = modules->next;
        free(modules->frames.bytes), free(modules->index.bytes), free(modules);
    }
    while (next_object(&cursor)) add_module(&cursor);
    if (space) unw_destroy_addr_space(space);
    space = allocated(unw_create_addr_space(&accessors, 0));
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    return NULL;
}
