/* One read-only segment: the cheapest image to start, and to keep in every process. */
ENTRY(_start)
PHDRS {
	text PT_LOAD FILEHDR PHDRS FLAGS(5);
	stack PT_GNU_STACK FLAGS(6);
}
SECTIONS {
	. = SIZEOF_HEADERS;
	.text 192 : { *(.entrances) *(.text .text.* .rodata .rodata.*) } :text
	.data : { *(.data .data.* .bss .bss.*) } :text
	.rela.dyn : { *(.rela.*) } :text
	/DISCARD/ : { *(.note.* .comment .eh_frame .dynamic .dynsym .dynstr .hash .gnu.hash) }
	ASSERT(SIZEOF(.data) == 0 && SIZEOF(.rela.dyn) == 0, "the loader can have no variables or relocations")
}
