tiny_root root "$recipes/probe/init"
pack root >probe.initrd
rm -rf root
