package api

func (a *API) registerFinder() {}
