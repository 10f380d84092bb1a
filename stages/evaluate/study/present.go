package study

import "lodepipe/stages"

const slicesOutput = "slices"

func (s *Study) present(*stages.Table) {}
