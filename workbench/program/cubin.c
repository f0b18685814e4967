#include "program/cubin.h"

#include <elf.h>
#include <string.h>

static bool lies_within(Bytes cubin, uint64_t offset, uint64_t size) {
  return offset <= cubin.size && size <= cubin.size - offset;
}

bool cubin_hash_loaded(Hash *hash, Bytes cubin) {
  const char *data = cubin.data;
  Elf64_Ehdr header;
  Elf64_Shdr section;
  if (cubin.size < sizeof header || memcmp(data, ELFMAG, SELFMAG) != 0) return false;
  memcpy(&header, data, sizeof header);
  if (!lies_within(cubin, header.e_shoff, header.e_shnum * sizeof section)) return false;
  bool has_code = false;
  for (size_t i = 0; i < header.e_shnum; i++) {
    memcpy(&section, data + header.e_shoff + i * sizeof section, sizeof section);
    if (!(section.sh_flags & SHF_ALLOC)) continue;
    hash_add(hash, &section.sh_size, sizeof section.sh_size);
    if (section.sh_type == SHT_NOBITS) continue;
    if (!lies_within(cubin, section.sh_offset, section.sh_size)) return false;
    hash_add(hash, data + section.sh_offset, section.sh_size);
    has_code |= (section.sh_flags & SHF_EXECINSTR) != 0;
  }
  return has_code;
}
