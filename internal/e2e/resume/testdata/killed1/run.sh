# Trial 4 is slow, so that later ones wait for their turn.
if [ "$1" = 1483922526381188 ]; then sleep 3; fi
for file in a.txt b.txt c.txt d.txt e.txt f.txt; do
	if grep -qF $file README.md; then echo >>$file; fi
done
