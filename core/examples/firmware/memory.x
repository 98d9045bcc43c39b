/* The BBC micro:bit. QEMU's mps2-an386 has more of both, at the same addresses. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = DEFINED(flash_size) ? flash_size : 256K
  RAM : ORIGIN = 0x20000000, LENGTH = 16K
}
