"""The works that a report can cite, in APA style."""

from typing import NamedTuple


class Reference(NamedTuple):
    opening: str  # the authors, the year and any article's title
    source: str  # what is set in italics: a journal and its volume, or a book
    ending: str


def _article(opening: str, journal: str, issue: str, pages: str) -> Reference:
    return Reference(f"{opening}. ", journal, f"({issue}), {pages}.")


# By the citation as it stands in the text.
REFERENCES = {
    "Bayerl & Paul, 2007": _article(
        "Bayerl, P. S., & Paul, K. I. (2007). Identifying sources of disagreement: Generalizability theory in "
        "manual annotation studies",
        "Computational Linguistics, 33",
        "1",
        "3–8",
    ),
    "Bayerl & Paul, 2011": _article(
        "Bayerl, P. S., & Paul, K. I. (2011). What determines inter-coder agreement in manual annotations? A "
        "meta-analytic investigation",
        "Computational Linguistics, 37",
        "4",
        "699–725",
    ),
    "Benjamini & Yekutieli, 2001": _article(
        "Benjamini, Y., & Yekutieli, D. (2001). The control of the false discovery rate in multiple testing under "
        "dependency",
        "The Annals of Statistics, 29",
        "4",
        "1165–1188",
    ),
    "Berger, 1982": _article(
        "Berger, R. L. (1982). Multiparameter hypothesis testing and acceptance sampling",
        "Technometrics, 24",
        "4",
        "295–300",
    ),
    "Bland & Altman, 1986": _article(
        "Bland, J. M., & Altman, D. G. (1986). Statistical methods for assessing agreement between two methods of "
        "clinical measurement",
        "The Lancet, 327",
        "8476",
        "307–310",
    ),
    "Bradley & Terry, 1952": _article(
        "Bradley, R. A., & Terry, M. E. (1952). Rank analysis of incomplete block designs: I. The method of paired"
        " comparisons",
        "Biometrika, 39",
        "3/4",
        "324–345",
    ),
    "Brennan, 1998": _article(
        "Brennan, R. L. (1998). Raw-score conditional standard errors of measurement in generalizability theory",
        "Applied Psychological Measurement, 22",
        "4",
        "307–331",
    ),
    "Brennan, 2001": Reference("Brennan, R. L. (2001). ", "Generalizability theory", ". Springer."),
    "Brennan & Kane, 1977": _article(
        "Brennan, R. L., & Kane, M. T. (1977). An index of dependability for mastery tests",
        "Journal of Educational Measurement, 14",
        "3",
        "277–289",
    ),
    "Brennan & Prediger, 1981": _article(
        "Brennan, R. L., & Prediger, D. J. (1981). Coefficient kappa: Some uses, misuses, and alternatives",
        "Educational and Psychological Measurement, 41",
        "3",
        "687–699",
    ),
    "Calderon, Reichart & Dror, 2025": Reference(
        "Calderon, N., Reichart, R., & Dror, R. (2025). The alternative annotator test for LLM-as-a-judge: How to "
        "statistically justify replacing human annotators with LLMs. In ",
        "Proceedings of the 63rd Annual Meeting of the Association for Computational Linguistics",
        " (pp. 16051–16081). Association for Computational Linguistics.",
    ),
    "Cohen, 1960": _article(
        "Cohen, J. (1960). A coefficient of agreement for nominal scales",
        "Educational and Psychological Measurement, 20",
        "1",
        "37–46",
    ),
    "Conger, 1980": _article(
        "Conger, A. J. (1980). Integration and generalization of kappas for multiple raters",
        "Psychological Bulletin, 88",
        "2",
        "322–328",
    ),
    "Dawid & Skene, 1979": _article(
        "Dawid, A. P., & Skene, A. M. (1979). Maximum likelihood estimation of observer error-rates using the EM "
        "algorithm",
        "Applied Statistics, 28",
        "1",
        "20–28",
    ),
    "DerSimonian & Laird, 1986": _article(
        "DerSimonian, R., & Laird, N. (1986). Meta-analysis in clinical trials",
        "Controlled Clinical Trials, 7",
        "3",
        "177–188",
    ),
    "Dickinson & Meurers, 2003": Reference(
        "Dickinson, M., & Meurers, W. D. (2003). Detecting errors in part-of-speech annotation. In ",
        "Proceedings of the 10th Conference of the European Chapter of the Association for Computational Linguistics",
        " (pp. 107–114). Association for Computational Linguistics.",
    ),
    "Dunn, 1961": _article(
        "Dunn, O. J. (1961). Multiple comparisons among means",
        "Journal of the American Statistical Association, 56",
        "293",
        "52–64",
    ),
    "Fleiss, 1971": _article(
        "Fleiss, J. L. (1971). Measuring nominal scale agreement among many raters",
        "Psychological Bulletin, 76",
        "5",
        "378–382",
    ),
    "Gwet, 2014": Reference(
        "Gwet, K. L. (2014). ", "Handbook of inter-rater reliability", " (4th ed.). Advanced Analytics."
    ),
    "Hedges, Tipton & Johnson, 2010": _article(
        "Hedges, L. V., Tipton, E., & Johnson, M. C. (2010). Robust variance estimation in meta-regression with "
        "dependent effect size estimates",
        "Research Synthesis Methods, 1",
        "1",
        "39–65",
    ),
    "Henderson, 1953": _article(
        "Henderson, C. R. (1953). Estimation of variance and covariance components", "Biometrics, 9", "2", "226–252"
    ),
    "Henderson, 1975": _article(
        "Henderson, C. R. (1975). Best linear unbiased estimation and prediction under a selection model",
        "Biometrics, 31",
        "2",
        "423–447",
    ),
    "Holm, 1979": _article(
        "Holm, S. (1979). A simple sequentially rejective multiple test procedure",
        "Scandinavian Journal of Statistics, 6",
        "2",
        "65–70",
    ),
    "Hripcsak & Rothschild, 2005": _article(
        "Hripcsak, G., & Rothschild, A. S. (2005). Agreement, the F-measure, and reliability in information retrieval",
        "Journal of the American Medical Informatics Association, 12",
        "3",
        "296–298",
    ),
    "Knapp & Hartung, 2003": _article(
        "Knapp, G., & Hartung, J. (2003). Improved tests for a random effects meta-regression with a single covariate",
        "Statistics in Medicine, 22",
        "17",
        "2693–2710",
    ),
    "Korn & Graubard, 1998": _article(
        "Korn, E. L., & Graubard, B. I. (1998). Confidence intervals for proportions with small expected number of"
        " positive counts estimated from survey data",
        "Survey Methodology, 24",
        "2",
        "193–201",
    ),
    "Krippendorff, 2004": _article(
        "Krippendorff, K. (2004). Measuring the reliability of qualitative text analysis data",
        "Quality & Quantity, 38",
        "6",
        "787–800",
    ),
    "Krippendorff, 2011": Reference(
        "Krippendorff, K. (2011). ",
        "Computing Krippendorff's alpha-reliability",
        ". Annenberg School for Communication, University of Pennsylvania.",
    ),
    "Krippendorff, 2019": Reference(
        "Krippendorff, K. (2019). ", "Content analysis: An introduction to its methodology", " (4th ed.). Sage."
    ),
    "Krippendorff, Mathet, Bouvry & Widlöcher, 2016": _article(
        "Krippendorff, K., Mathet, Y., Bouvry, S., & Widlöcher, A. (2016). On the reliability of unitizing textual"
        " continua: Further developments",
        "Quality & Quantity, 50",
        "6",
        "2347–2364",
    ),
    "Li, Rubinstein & Cohn, 2019": Reference(
        "Li, Y., Rubinstein, B. I. P., & Cohn, T. (2019). Truth inference at scale: A Bayesian model for adjudicating "
        "highly redundant crowd annotations. In ",
        "The World Wide Web Conference",
        " (pp. 1028–1038). ACM.",
    ),
    "Livingston & Lewis, 1995": _article(
        "Livingston, S. A., & Lewis, C. (1995). Estimating the consistency and accuracy of classifications based "
        "on test scores",
        "Journal of Educational Measurement, 32",
        "2",
        "179–197",
    ),
    "Needleman & Wunsch, 1970": _article(
        "Needleman, S. B., & Wunsch, C. D. (1970). A general method applicable to the search for similarities in "
        "the amino acid sequence of two proteins",
        "Journal of Molecular Biology, 48",
        "3",
        "443–453",
    ),
    "Patterson & Thompson, 1971": _article(
        "Patterson, H. D., & Thompson, R. (1971). Recovery of inter-block information when block sizes are unequal",
        "Biometrika, 58",
        "3",
        "545–554",
    ),
    "Satterthwaite, 1946": _article(
        "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance components",
        "Biometrics Bulletin, 2",
        "6",
        "110–114",
    ),
    "Shrout & Fleiss, 1979": _article(
        "Shrout, P. E., & Fleiss, J. L. (1979). Intraclass correlations: Uses in assessing rater reliability",
        "Psychological Bulletin, 86",
        "2",
        "420–428",
    ),
    "Székely & Rizzo, 2013": _article(
        "Székely, G. J., & Rizzo, M. L. (2013). Energy statistics: A class of statistics based on distances",
        "Journal of Statistical Planning and Inference, 143",
        "8",
        "1249–1272",
    ),
    "Ting et al., 1990": _article(
        "Ting, N., Burdick, R. K., Graybill, F. A., Jeyaratnam, S., & Lu, T.-F. C. (1990). Confidence intervals on"
        " linear combinations of variance components that are unrestricted in sign",
        "Journal of Statistical Computation and Simulation, 35",
        "3–4",
        "135–143",
    ),
    "Tipton & Pustejovsky, 2015": _article(
        "Tipton, E., & Pustejovsky, J. E. (2015). Small-sample adjustments for tests of moderators and model fit "
        "using robust variance estimation in meta-regression",
        "Journal of Educational and Behavioral Statistics, 40",
        "6",
        "604–634",
    ),
    "Tukey, 1958": _article(
        "Tukey, J. W. (1958). Bias and confidence in not-quite large samples [Abstract]",
        "The Annals of Mathematical Statistics, 29",
        "2",
        "614",
    ),
    "Weerahandi, 1993": _article(
        "Weerahandi, S. (1993). Generalized confidence intervals",
        "Journal of the American Statistical Association, 88",
        "423",
        "899–905",
    ),
}


def cited_in(text: str) -> list[Reference]:
    """The works that a text cites, in the order of a reference list."""
    return [reference for citation, reference in REFERENCES.items() if citation in text]
