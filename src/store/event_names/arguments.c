#include "store/event_names/arguments.h"

#include <glib.h>

static bool is_signed(ArgumentType type)
{
    return type == ARGUMENT_INT32 || type == ARGUMENT_INT64;
}

static bool is_integer(ArgumentType type)
{
    return is_signed(type) || type == ARGUMENT_UINT32 || type == ARGUMENT_UINT64 ||
           type == ARGUMENT_POINTER;
}

static void put_varint(ArgumentPack *pack, uint64_t value)
{
    uint8_t *bytes = pack->blob + sizeof(Blob);
    for (; value >= 0x80; value >>= 7)
        bytes[pack->size_bytes++] = value | 0x80;
    bytes[pack->size_bytes++] = value;
}

void argument_pack_reset(ArgumentPack *pack)
{
    pack->first_argument = 0;
    pack->has_first = false;
    pack->size_bytes = 0;
}

void argument_pack_add(ArgumentPack *pack, const Argument *argument)
{
    uint64_t bits = argument->bits;
    if (argument_type_is_string(argument->type)) {
        size_t size = MIN(argument->text_size, ARGUMENT_TEXT_LIMIT_BYTES);
        put_varint(pack, argument->text ? size + 1 : 0);
        if (argument->text) {
            memcpy(pack->blob + sizeof(Blob) + pack->size_bytes, argument->text, size);
            pack->size_bytes += size;
        }
    } else if (argument->type == ARGUMENT_DOUBLE) {
        put_varint(pack, __builtin_bswap64(bits)); /* round numbers and floats end in zeros */
    } else if (!pack->has_first) {
        pack->has_first = true;
        pack->first_argument = (int64_t)bits;
    } else {
        put_varint(pack, is_signed(argument->type) ? bits << 1 ^ -(bits >> 63) : bits);
    }
}

const Blob *argument_pack_blob(ArgumentPack *pack)
{
    uint16_t size_bytes = pack->size_bytes;
    memcpy(pack->blob, &size_bytes, sizeof size_bytes);
    return size_bytes ? (const Blob *)pack->blob : NULL;
}

typedef struct Bytes {
    const uint8_t *next;
    size_t left;
} Bytes;

static bool take_varint(Bytes *bytes, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && bytes->left > 0; shift += 7) {
        uint8_t byte = *bytes->next++;
        bytes->left--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool take_argument(Bytes *bytes, Argument *argument)
{
    uint64_t value;
    if (!take_varint(bytes, &value))
        return false;
    if (is_integer(argument->type)) {
        argument->bits = is_signed(argument->type) ? value >> 1 ^ -(value & 1) : value;
        return true;
    }
    if (argument->type == ARGUMENT_DOUBLE) {
        argument->bits = __builtin_bswap64(value);
        return true;
    }
    if (!argument_type_is_string(argument->type) || value > bytes->left + 1)
        return false;
    if (value > 0) {
        argument->text = (const char *)bytes->next;
        argument->text_size = value - 1;
        bytes->next += argument->text_size;
        bytes->left -= argument->text_size;
    }
    return true;
}

int arguments_unpack(const char *types, int64_t first_argument, const Blob *more_arguments,
                     Argument arguments[ARGUMENT_LIMIT])
{
    Bytes bytes = {0};
    if (more_arguments)
        bytes = (Bytes){more_arguments->bytes, more_arguments->size_bytes};
    bool took_first = false;
    int count = 0;
    for (; count < ARGUMENT_LIMIT && types[count]; count++) {
        Argument *argument = &arguments[count];
        *argument = (Argument){.type = (uint8_t)types[count]};
        if (!took_first && is_integer(argument->type)) {
            took_first = true;
            argument->bits = first_argument;
        } else if (!take_argument(&bytes, argument)) {
            break;
        }
    }
    return count;
}
