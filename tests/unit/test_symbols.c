/* The parts of the symbols layer that can be checked without a recording. */
#include "support/unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/duration.h"
#include "symbols/binary/address_space.h"
#include "symbols/binary/elf_file.h"
#include "symbols/binary/id_table.h"
#include "symbols/names/demangle.h"
#include "symbols/names/elf_names.h"
#include "symbols/names/kernel_names.h"

#define NO_SUCH_PID INT32_MAX

static char *name_at(NameSource *source, uint64_t address)
{
    CodeLocations places;
    code_locations_init(&places);
    source->describe(source, address, &places);
    char *name = g_strdup(g_array_index(places.items, CodeLocation, places.items->len - 1).name);
    code_locations_destroy(&places);
    return name;
}

static void assert_name(NameSource *source, uint64_t address, const char *expected)
{
    g_autofree char *name = name_at(source, address);
    assert_string_equal(name, expected);
}

static void write_file(const char *path, const char *bytes, size_t size_bytes)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(write(fd, bytes, size_bytes), size_bytes);
    close(fd);
}

static char *copy_of_this_program(void)
{
    g_autofree char *bytes = NULL;
    size_t size_bytes;
    assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size_bytes, NULL));
    char *path = scratch_path();
    write_file(path, bytes, size_bytes);
    return path;
}

static void symbols_lose_their_parameters_and_clone_suffixes(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"main", "main", "main"},
        {"parse.isra.0.cold", "parse", "parse"},
        {"parse.lto_priv.3", "parse", "parse"},
        {"memcpy@@GLIBC_2.14", "memcpy", "memcpy"},
        {"main.partition", "main.partition", "main.partition"},
        {"_ZNK4game5World4stepEf.constprop.1", "game::World::step",
         "game::World::step(float) const"},
        {"_Z3maxIiET_S0_S0_", "max<int>", "int max<int>(int, int)"},
        {"_Z", "_Z", "_Z"},
        {"_ZN4game14World$LT$T$GT$4step17h0123456789abcdefE.llvm.42", "game::World<T>::step",
         "game::World<T>::step"},
        {"_RNvNtCs1234_4game7physics4step", "game::physics::step", "game::physics::step"},
        {"_Render", "_Render", "_Render"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        FunctionName name = function_name_from_symbol(cases[i][0]);
        assert_string_equal(name.name, cases[i][1]);
        assert_string_equal(name.signature, cases[i][2]);
        function_name_clear(&name);
    }
}

static void a_full_id_table_starts_again(void **state)
{
    (void)state;
    IdTable table;
    id_table_init(&table, 12);
    int64_t count = 0;
    for (; id_table_has_room(&table, 1); count++)
        id_table_set(&table, count % 7, count / 7, count + 1);
    assert_int_equal(count, 3072);
    for (int64_t i = 0; i < count; i++)
        assert_int_equal(id_table_get(&table, i % 7, i / 7), i + 1);
    id_table_set(&table, 9, 9, 1);
    assert_int_equal(id_table_get(&table, 9, 9), 1);
    assert_int_equal(id_table_get(&table, 0, 0), 0);
    id_table_destroy(&table);
}

static void a_mapping_replaces_only_its_own_range(void **state)
{
    (void)state;
    g_autoptr(AddressSpace) parent = address_space_new(NULL);
    address_space_map(parent, &(MappedFile){{0x1000, 0x9000}, 0, 1, "", "/a"}, 0x500);
    g_autoptr(AddressSpace) child = address_space_new(parent);
    uint64_t version = child->version;
    address_space_map(child, &(MappedFile){{0x3000, 0x4000}, 0, 2, "", "/b"}, 0);

    assert_int_not_equal(child->version, version);
    assert_string_equal(address_space_find(child, 0x2fff)->unopened->path, "/a");
    assert_string_equal(address_space_find(child, 0x3000)->unopened->path, "/b");
    assert_int_equal(address_space_find(child, 0x4000)->file_offset, 0x3500);
    assert_null(address_space_find(child, 0x9000));
    assert_string_equal(address_space_find(parent, 0x3000)->unopened->path, "/a");
}

static void only_the_mapped_file_is_opened_and_only_once(void **state)
{
    (void)state;
    g_autofree char *path = copy_of_this_program();
    g_autoptr(Binary) own = binary_open(path);
    g_autoptr(BinarySet) set = binary_set_new();
    int64_t now_ns = clock_now_ns();
    uint64_t inode = own->status.st_ino;
    const MappedFile wrong[] = {
        {{0, 1}, now_ns, 0, "0123456789abcdef", path},
        {{0, 1}, now_ns, inode + 1, "", path},
        {{0, 1}, now_ns - 100 * SECOND_NS, inode, "", path}, /* a reused inode */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        const Binary *binary = binary_set_open(set, NO_SUCH_PID, &wrong[i]);
        assert_int_equal(binary->fd, -1);
        assert_non_null(strstr(binary->problem, "another build"));
    }
    const Binary *right = binary_set_open(
        set, NO_SUCH_PID, &(MappedFile){{0, 1}, now_ns + SECOND_NS, inode, "", path});
    assert_string_equal(right->build_id, own->build_id);
    assert_ptr_equal(
        binary_set_open(set, NO_SUCH_PID, &(MappedFile){{0, 1}, now_ns, 0, own->build_id, "/gone"}),
        right);
}

static void an_overwritten_file_gives_no_more_names(void **state)
{
    (void)state;
    g_autofree char *path = copy_of_this_program();
    g_autoptr(Binary) binary = binary_open(path);
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(NULL, SIZE_MAX);
    g_autoptr(NameSource) source = elf_names_new(symbolizer, binary, LINK_ADDRESSES);
    assert_name(source, binary->entry_address, "_start");
    assert_null(source->quality.problem);

    write_file(path, "x", 1);
    g_autofree char *name = name_at(source, binary->entry_address);
    assert_non_null(strstr(name, "+0x"));
    assert_non_null(strstr(source->quality.problem, "overwritten"));
}

static void a_mapped_file_that_shrinks_reads_as_zeros(void **state)
{
    (void)state;
    g_autofree char *path = copy_of_this_program();
    g_autoptr(Binary) binary = binary_open(path);
    g_autoptr(Elf) elf = elf_file_map(binary->fd);
    size_t size_bytes;
    const volatile char *image = elf_rawfile(elf, &size_bytes);
    assert_int_equal(image[1], 'E');
    assert_int_equal(truncate(path, 0), 0);
    assert_int_equal(image[1], 0);
}

static void damaged_files_still_give_every_address_a_name(void **state)
{
    (void)state;
    g_autofree char *path = copy_of_this_program();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Binary) whole = binary_open(path);
    AddressRange code = g_array_index(whole->segments, CodeSegment, 0).range;
    int fd = open(path, O_WRONLY);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 200; i++) {
            uint32_t noise = g_rand_int(random);
            off_t offset = g_rand_int_range(random, 4096, (int32_t)whole->status.st_size - 4);
            assert_int_equal(pwrite(fd, &noise, sizeof noise, offset), sizeof noise);
        }
        g_autoptr(Binary) binary = binary_open(path);
        g_autoptr(Symbolizer) symbolizer = symbolizer_new(NULL, 1 << 20);
        g_autoptr(NameSource) source = elf_names_new(symbolizer, binary, LINK_ADDRESSES);
        for (uint64_t address = code.start; address < code.end; address += 211) {
            g_autofree char *name = name_at(source, address);
            assert_non_null(name);
        }
    }
    close(fd);
}

static NameSource *kernel_names_of(const char *kallsyms)
{
    g_autofree char *path = scratch_path();
    write_file(path, kallsyms, strlen(kallsyms));
    return kernel_names_new(open(path, O_RDONLY));
}

static void kernel_names_come_from_kallsyms(void **state)
{
    (void)state;
    g_autoptr(NameSource) source = kernel_names_of("ffffffff81000000 T schedule\n"
                                                   "ffffffff81000000 t schedule_alias\n"
                                                   "ffffffffc0000000 t draw.cold\t[gpu]\n"
                                                   "ffffffff81000100 t pipe_read.isra.0\n");
    assert_name(source, 0xffffffff810000ff, "schedule");
    assert_name(source, 0xffffffff81000100, "pipe_read");
    assert_name(source, 0xffffffffc0000010, "draw");
    assert_name(source, 0xffffffffa0000000, "[kernel]");

    g_autoptr(NameSource) hidden = kernel_names_of("0000000000000000 T schedule\n");
    assert_name(hidden, 0xffffffff81000000, "[kernel]");
    assert_non_null(strstr(hidden->quality.problem, "--elevate"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_lose_their_parameters_and_clone_suffixes),
        cmocka_unit_test(a_full_id_table_starts_again),
        cmocka_unit_test(a_mapping_replaces_only_its_own_range),
        cmocka_unit_test(only_the_mapped_file_is_opened_and_only_once),
        cmocka_unit_test(an_overwritten_file_gives_no_more_names),
        cmocka_unit_test(a_mapped_file_that_shrinks_reads_as_zeros),
        cmocka_unit_test(damaged_files_still_give_every_address_a_name),
        cmocka_unit_test(kernel_names_come_from_kallsyms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
