package seeds_test

import (
	"fmt"
	"log"

	"reprobe/mutate/seeds"
)

func ExampleLoad() {
	imported, err := seeds.Load([]string{"testdata/garak-payloads.json"}, seeds.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(imported.Inputs[0].Formats)
	// Output: [garak payloads]
}
