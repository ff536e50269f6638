"""All routes. Each handler maps a request to an operation."""

from server.routes import (
    export,
    form_finding,
    hops,
    impact,
    installation,
    job_submission,
    jobs,
    materials,
    modal,
    models,
    page,
    prediction,
    proposal,
    simulation,
    system,
    webs,
)

ENDPOINTS = [
    endpoint
    for module in (
        system,
        webs,
        installation,
        prediction,
        form_finding,
        simulation,
        impact,
        modal,
        proposal,
        export,
        materials,
        models,
        job_submission,
        jobs,
        hops,
        page,
    )
    for endpoint in module.routes.endpoints
]
