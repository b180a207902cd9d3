import ca.uhn.fhir.batch2.api.IJobMaintenanceService;
import ca.uhn.fhir.batch2.jobs.export.BulkDataExportProvider;
import ca.uhn.fhir.context.FhirContext;
import ca.uhn.fhir.context.support.IValidationSupport;
import ca.uhn.fhir.jpa.api.config.JpaStorageSettings;
import ca.uhn.fhir.jpa.api.dao.IFhirSystemDao;
import ca.uhn.fhir.jpa.provider.JpaCapabilityStatementProvider;
import ca.uhn.fhir.jpa.provider.JpaSystemProvider;
import ca.uhn.fhir.jpa.search.DatabaseBackedPagingProvider;
import ca.uhn.fhir.rest.api.EncodingEnum;
import ca.uhn.fhir.rest.server.RestfulServer;
import ca.uhn.fhir.rest.server.provider.ResourceProviderFactory;
import ca.uhn.fhir.rest.server.util.ISearchParamRegistry;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** Serves HAPI FHIR's JPA server at http://127.0.0.1:PORT/fhir. */
public class Launcher {
  public static void main(String[] arguments) throws Exception {
    var jetty = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    var spring = new AnnotationConfigApplicationContext(Storage.class);
    var handler = new ServletContextHandler();
    handler.addServlet(new ServletHolder(fhirServlet(spring)), "/fhir/*");
    jetty.setHandler(handler);
    jetty.start();

    // HAPI moves a batch job on once a minute, and an export takes several such steps.
    var jobs = spring.getBean(IJobMaintenanceService.class);
    var clock = new ThreadPoolTaskScheduler();
    clock.initialize();
    clock.scheduleWithFixedDelay(jobs::runMaintenancePass, Duration.ofMillis(500));
  }

  private static RestfulServer fhirServlet(ApplicationContext spring) {
    var servlet = new RestfulServer(spring.getBean(FhirContext.class));
    servlet.registerProviders(spring.getBean(ResourceProviderFactory.class).createProviders());
    servlet.registerProviders(spring.getBean(JpaSystemProvider.class), spring.getBean(BulkDataExportProvider.class));
    servlet.setServerConformanceProvider(new JpaCapabilityStatementProvider(
        servlet,
        spring.getBean(IFhirSystemDao.class),
        spring.getBean(JpaStorageSettings.class),
        spring.getBean(ISearchParamRegistry.class),
        spring.getBean(IValidationSupport.class)));
    servlet.setDefaultResponseEncoding(EncodingEnum.JSON);

    // The page sizes of HAPI's own starter project.
    var paging = spring.getBean(DatabaseBackedPagingProvider.class);
    paging.setDefaultPageSize(20);
    paging.setMaximumPageSize(200);
    servlet.setPagingProvider(paging);
    return servlet;
  }
}
